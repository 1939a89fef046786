#!/bin/bash
read -r word
echo "$word"
