#!/bin/bash
echo 5 5
