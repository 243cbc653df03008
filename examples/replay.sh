#!/bin/sh
# An operator tries another method on production's journal, and notifies nobody:
#   sh replay.sh HOST:PORT PREFIX NEW_FOLDER
set -e
trainrec replay --broker "$1" --prefix "$2" --state "$3/state" --out "$3/messages" \
    --method next-frequent --compare
