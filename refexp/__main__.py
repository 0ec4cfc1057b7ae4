from refexp.cli.main import main

main()
