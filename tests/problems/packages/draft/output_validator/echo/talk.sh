#!/bin/bash
read -r word < "$1"
echo "$word"
read -r reply
[[ $reply == "$word" ]] && exit 42
exit 43
