#!/bin/bash
read -r sum
echo 1 $((sum - 1))
