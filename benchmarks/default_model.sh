#!/usr/bin/env bash
# Rebuilds the bundled model from the real recordings in ../shared. It never reads football-data/test.
set -euo pipefail
cd "$(dirname "$0")/.."
data=../shared/data
[ -d "$data" ] || { echo "skipped: the real recordings in ../shared are absent"; exit; }
bin/fairline calibrate "$data/odds-api" "$data/football-data/fit" --model starting --out src/fairline/config/models/default.toml
