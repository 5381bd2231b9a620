def pytest_addoption(parser):
    parser.addoption("--chaos-seconds", type=float, default=30,
                     help="how long a chaos test lasts; it always tries each fault once (default: %(default)s)")
    parser.addoption("--chaos-seed", type=int, default=1,
                     help="chooses a chaos test's faults and intents (default: %(default)s)")
