#!/bin/bash
echo what
sleep 1000
