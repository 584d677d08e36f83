import signal

from bench.cli.main import main

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workers are stopped too
    raise SystemExit(main())
