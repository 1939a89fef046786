#!/bin/bash
read -r word
echo "$word"
exit 1
