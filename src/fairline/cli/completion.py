import click
from click.shell_completion import shell_complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that lets SHELL complete commands and options.

    \b
    In ~/.bashrc or ~/.zshrc:  eval "$(fairline completion bash)"
    In config.fish:            fairline completion fish | source
    """
    shell_complete(context.find_root().command, {}, "fairline", "_FAIRLINE_COMPLETE", f"{shell}_source")
