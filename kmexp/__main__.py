from kmexp.cli import main

main()
