from tiepoint.cli.main import main

main()
