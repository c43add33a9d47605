from tiepoint.cli import main

main()
