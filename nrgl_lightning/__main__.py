from nrgl_lightning.cli import main

main()
