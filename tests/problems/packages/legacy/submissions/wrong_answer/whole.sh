#!/bin/bash
read -r n
echo "Third: $((n / 3))"
