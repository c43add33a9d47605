from tiepoint.commands.cli.main import main

main()
