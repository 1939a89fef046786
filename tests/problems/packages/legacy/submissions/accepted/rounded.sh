#!/bin/bash
read -r n
echo "THIRD:  $((n * 1000 / 3))e-3"
