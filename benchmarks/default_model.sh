#!/usr/bin/env bash
# Fits the default model. It leaves out the recordings that accuracy.py scores it on.
set -euo pipefail
cd "$(dirname "$0")/.."
data=../shared/data model=src/fairline/config/models/default.toml
fairline=${FAIRLINE:-bin/fairline}
"$fairline" calibrate "$data/football-data/fit" --model starting --out "$model"
"$fairline" calibrate "$data"/props/nhl.{parquet,stats.csv} --until 2025-03-03T12:00Z --model "$model" --out "$model"
"$fairline" calibrate "$data"/odds-api/{nfl,nfl-2,ncaaf,mlb,nba}.jsonl.zst "$data"/odds-api/{nfl,ncaaf,mlb}.results.csv \
    --model "$model" --out "$model"
