from bayeswork.interrupts import run_interruptibly


def main() -> None:
    run_interruptibly(_command_line)


def _command_line() -> None:
    """Even its imports come after Ctrl-C has been taken in hand."""
    from bayeswork import cli
    from bayeswork.cli.encoding import spell_what_streams_lack

    spell_what_streams_lack()
    cli.main()


if __name__ == "__main__":
    main()
