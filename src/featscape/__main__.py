from featscape.cli import main

main()
