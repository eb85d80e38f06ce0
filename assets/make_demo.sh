#!/bin/sh
# Makes the demo clips from Debian's pocketsphinx-testdata, with SoX. -R makes the noise repeatable.
set -eu
assets=$(cd "$(dirname "$0")" && pwd)
book=/usr/share/pocketsphinx/test/data/librivox/sense_and_sensibility_01_austen_64kb
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

sentence() { sox -R "$book-$1.wav" -b 32 "$1.wav" rate 48k highpass 60 norm -6 fade 0.05 -0 pad "$2" "$3"; }
noise() { name=$1 && shift && sox -R -n -r 48k -b 32 "$name.wav" synth "$(soxi -D speech.wav)" "$@"; }

# A fan: moving air, and the tones of its motor and blades.
sentence 0880 1.2 0.9
sentence 0930 0 0.8
sox 0880.wav 0930.wav speech.wav
noise air pinknoise highpass 40 equalizer 600 0.7q 4 lowpass -1 9k gain -28
noise motor sine 120 gain -46
noise blades sine 370 gain -52
sox -R -m -v 1 speech.wav -v 1 air.wav -v 1 motor.wav -v 1 blades.wav -b 16 "$assets/demo.wav"

# The buzz of a ground loop.
sentence 0930 1.8 0.6
mv 0930.wav speech.wav
noise buzz square 50 0 0 12 gain -32 highpass 40 lowpass 3k
noise floor whitenoise gain -74
sox -R -m -v 1 speech.wav -v 1 buzz.wav -v 1 floor.wav -b 16 "$assets/demo-hum.wav"

# A bare room.
sentence 0880 0.5 1.2
sox -R 0880.wav speech.wav gain -4 reverb 65 40 80 0 10 0
noise floor pinknoise gain -56
sox -R -m -v 1 speech.wav -v 1 floor.wav -b 16 "$assets/demo-reverb.wav"

# Two talkers, one for each channel, who are 14 dB down in each other's microphone. It keeps the source's 16 kHz.
sentence 0890 0 2.7
sentence 0930 0 0.4
sox -R 0890.wav 0930.wav right.wav pitch -400
sentence 0880 4.6 4.1
cp 0880.wav left.wav
for side in left right; do sox -R "$side.wav" "$side-bleed.wav" gain -15 reverb 20 50 30 0 5 -6 pad 0.0035; done
sox -R -m -v 1 left.wav -v 1 right-bleed.wav left-microphone.wav
sox -R -m -v 1 right.wav -v 1 left-bleed.wav right-microphone.wav
sox -R -M left-microphone.wav right-microphone.wav -b 16 "$assets/demo-bleed.wav" rate 16k
