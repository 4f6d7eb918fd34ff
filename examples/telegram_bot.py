"""A Telegram bot that answers with a model, in the chats that you name and no others.

Put the token that @BotFather gave you in TELEGRAM_TOKEN. See docs/serving.md.
"""

import asyncio
import logging
from collections import defaultdict, deque
from pathlib import Path
from typing import Annotated

import typer
from telegram import Update
from telegram.error import InvalidToken, TelegramError
from telegram.ext import Application, ContextTypes, MessageHandler, filters

import replique
from replique.cli.streams import run_command
from replique.errors import OptionError
from replique.terminal import tell

KEPT_TURNS = 40  # of each chat, so that it does not repeat itself


def main(
    token: Annotated[str, typer.Option(envvar="TELEGRAM_TOKEN", help="From @BotFather.")],
    path: Annotated[Path | None, typer.Option("--model", "-m", help="Else the starter.")] = None,
    chats: Annotated[
        list[int] | None, typer.Option("--chat", help="A chat's id. Can be repeated.")
    ] = None,
    api: Annotated[str, typer.Option(help="The Bot API's server.")] = "https://api.telegram.org",
) -> None:
    """Answer the text messages of the named Telegram chats. Others' ids are printed."""
    model = replique.load(path)
    turns: dict[int, deque[str]] = defaultdict(lambda: deque(maxlen=KEPT_TURNS))

    async def answer(update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
        chat, text = update.message.chat, update.message.text
        if chat.id not in (chats or []):
            tell(f"Not answering {chat.effective_name}. To do so, add --chat {chat.id}")
        elif not text.startswith("/"):
            reply = await asyncio.to_thread(model.reply, text, list(turns[chat.id]))
            await update.message.reply_text(reply)
            turns[chat.id] += [text, reply]

    async def failed(update: object, context: ContextTypes.DEFAULT_TYPE) -> None:
        tell(f"Telegram: {context.error}")

    bot = Application.builder().token(token).base_url(f"{api}/bot").build()
    bot.add_handler(MessageHandler(filters.TEXT & filters.UpdateType.MESSAGE, answer))
    bot.add_error_handler(failed)
    tell("Waiting for messages. Ctrl-C stops it.")
    try:
        bot.run_polling(drop_pending_updates=True)
    except InvalidToken:  # whose message quotes the token
        raise OptionError("Telegram refused the token. Ask @BotFather for the bot's.") from None
    except TelegramError as error:
        raise OptionError(f"Cannot reach {api} ({error}). Check the connection.") from None


if __name__ == "__main__":
    logging.disable()  # the library would add a traceback to each line above
    run_command(lambda: typer.run(main))
