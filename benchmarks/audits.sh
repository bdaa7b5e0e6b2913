#!/usr/bin/env bash
# The audits behind docs/results.md, docs/deployed.md and docs/reproduction.md.
#   SPEECHLEAK_DATA=... bash benchmarks/audits.sh NAME [MORE FLAGS]
set -euo pipefail
data=$SPEECHLEAK_DATA
export PYTHONPATH=examples${PYTHONPATH:+:$PYTHONPATH}
smooth=(--obfuscation=smooth:{125,250,375,500})
steep=(--obfuscation=resample:{800,500,320})
hann=(--obfuscation=resample:{800,500,320},filter=hann)
shred=(--obfuscation=shred:{500,200,100})
word_attackers=(--attacker={mfcc-dnn,convnet,unshred+convnet})
recognisers=(--attacker={asr,asr-tuned,unshred+asr,unshred+asr-tuned})
bounded=(--modality recorded --attacker convnet --obfuscation={smooth:250,smooth:500,resample:800,resample:320})
fused=(--modality recorded --attacker={mfcc-dnn,convnet,fused})
four=(--obfuscation={smooth:125,smooth:250,resample:800})
reassembling=(--attacker={convnet,unshred+convnet})
pin=chain:200,length=4

case $1 in
  gsc4) flags=(--corpus "$data/gsc4" --modality={recorded,$pin,$pin\,gap=room} "${word_attackers[@]}" --attacker fused
    "${smooth[@]}" "${steep[@]}" "${shred[@]}") ;;
  fsdd) flags=(--corpus "$data/fsdd" --folds 3 "${fused[@]}" "${four[@]}") ;;
  an4) flags=(--corpus "$data/an4" --train-corpus={"$data/fsdd+$data/gsc4",none} --attacker convnet "${four[@]}") ;;
  cross) flags=(--corpus="$data"/{gsc4,fsdd} --cross-corpus --attacker mfcc-dnn --modality={recorded,$pin}
    --obfuscation={smooth:250,resample:800,shred:100}) ;;
  canaries) flags=(--corpus "$data/gsc4" --modality={recorded,$pin} --attacker convnet
    --obfuscation=canaries:{quieter,inverted,delayed,backwards}
    --obfuscation=canaries:{ultrasonic,after_a_beep,as_frames,complex_spectrum,noise}) ;;
  few-clips) python benchmarks/subsets.py "$data/gsc4" audits/gsc4-140.csv clips 140
    flags=(--corpus audits/gsc4-140.csv "${bounded[@]}") ;;
  undone) python benchmarks/subsets.py "$data/gsc4" audits/gsc4-140.csv clips 140
    flags=(--corpus audits/gsc4-140.csv --modality recorded --attacker convnet --effort quick
    --obfuscation=canaries:{looped_jammer,projected,scrambled,opposite_phase}) ;;
  words) python benchmarks/cut_words.py "$data/librispeech/dev-clean" audits/words.csv
    flags=(--corpus audits/words.csv --train-corpus none "${fused[@]}" --obfuscation smooth:125) ;;
  arabic-none) flags=(--corpus "$data/arabic-digits" --train-corpus none --language ar "${fused[@]}" --obfuscation none) ;;
  arabic-4) python benchmarks/subsets.py "$data/arabic-digits" audits/arabic-4.csv speakers 4
    flags=(--corpus audits/arabic-4.csv "${fused[@]}" --obfuscation={smooth:250,resample:800}) ;;
  ingredients | extra-speech) python benchmarks/subsets.py "$data/arabic-digits" audits/arabic-4.csv speakers 4
    flags=(--corpus audits/arabic-4.csv --language ar --modality recorded --attacker convnet
    --obfuscation={resample:800,my_methods:ring+resample:800})
    if [ "$1" = extra-speech ]; then flags+=(--extra-speech "$data/librispeech/train-clean-5")
    else flags+=(--attacker=convnet,without={pretraining+conversion+synthesis,conversion+synthesis,synthesis}); fi ;;
  codec) flags=(--corpus "$data/gsc4" --modality={recorded,$pin} --attacker={convnet,asr} --effort quick
    --obfuscation 'run:ffmpeg -i {in} -c:a libopus -b:a 6k {out}.opus') ;;
  utility) flags=(--corpus "$data/gsc4" --modality={recorded,$pin} "${word_attackers[@]}" --max-leak 20
    --events "$data/esc10" --activity-corpus "$data/librispeech/train-clean-5"
    --activity-noise "$data/gsc4/_background_noise_" "${smooth[@]}" "${steep[@]}" "${shred[@]}") ;;
  paper) flags=(--preset paper --corpus="$data"/{gsc4,fsdd,librispeech/dev-clean} --effort standard
    --train-corpus "$data/librispeech/train-clean-5") ;;
  recognisers) flags=(--corpus="$data"/{librispeech/dev-clean,an4} --modality recorded "${recognisers[@]}"
    --train-corpus "$data/librispeech/train-clean-5" "${smooth[@]}" --obfuscation resample:800 "${hann[@]}" "${shred[@]}") ;;
  conversation) python benchmarks/subsets.py "$data/speechocean" audits/speechocean-pins.csv strings 4
    flags=(--corpus audits/speechocean-pins.csv --modality={recorded,conversation\,length=4} --attacker convnet
    --obfuscation smooth:125) ;;
  deployed-arabic) flags=(--preset deployed --corpus "$data/arabic-digits" --modality "$pin" "${reassembling[@]}") ;;
  deployed-an4) flags=(--preset deployed --corpus "$data/an4" --train-corpus none "${reassembling[@]}") ;;
  mute) flags=(--corpus "$data/an4" --train-corpus none --attacker convnet --obfuscation mute --ambient 40 --room 0
    --distance={1,3,5,10,20}) ;;
  better) flags=(--corpus "$data/arabic-digits" --modality "$pin" --attacker convnet --max-leak 20
    --events "$data/esc10" --activity-corpus "$data/librispeech/train-clean-5" --activity-noise "$data/gsc4/_background_noise_"
    --obfuscation={mute,mute+thirdoctave:1000,resample:1000+thirdoctave:1000,thirdoctave:4000}) ;;
  hearings) flags=(--corpus "$data/arabic-digits" --modality "$pin,hearings=1/2/3/5" --attacker convnet
    --obfuscation={resample:320,thirdoctave:1000}) ;;
  speakers-* | takes-*) python benchmarks/subsets.py "$data/arabic-digits" "audits/$1.csv" "${1%-*}" "${1#*-}"
    flags=(--corpus "audits/$1.csv" --modality recorded --attacker convnet --obfuscation resample:800) ;;
  headline-sensor) flags=(--corpus "$data/arabic-digits" --modality "$pin" --attacker convnet --obfuscation thirdoctave:125) ;;
  headline-paper) flags=(--corpus "$data/gsc4" --modality "$pin" --attacker={mfcc-dnn,convnet} --obfuscation={smooth:250,resample:320}) ;;
  headline-none) flags=(--corpus "$data/an4" --train-corpus none --attacker convnet --obfuscation={smooth:125,resample:800}) ;;
  headline-shred) flags=(--corpus "$data/an4" --attacker unshred+asr --obfuscation shred:100) ;;
  review) flags=(--corpus "$data/gsc4" --modality={recorded,$pin,$pin\,gap=room} "${recognisers[@]}" "${shred[@]}") ;;
  *) echo "Unknown audit: $1" >&2; exit 2 ;;
esac
python -m speechleak audit "${flags[@]}" --out "audits/$1" "${@:2}"
