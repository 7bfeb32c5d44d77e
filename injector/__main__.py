from yoloinject.cli import main

main()
