from sparsel_cli.main import run

run()
