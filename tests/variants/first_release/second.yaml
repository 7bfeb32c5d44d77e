# first with ema, written by yoloinject.
# base: "first.yaml"
# policy: --insert before:Detect
# again: yoloinject yaml --base first.yaml --module ema --insert before:Detect

# mine with cot, written by yoloinject.
# base: "mine.yaml"
# policy: --replace 2
# again: yoloinject yaml --base mine.yaml --module cot --replace 2 --set then=se

nc: 2
backbone:
  - [-1, 1, Conv, [16, 3, 2]] # 0
  - [-1, 1, Conv, [32, 3, 2]] # 1
  - [-1, 1, C2f_CoT, [32, True, {then: "se"}]] # 2
head:
  - [-1, 1, EMA, []] # 3
  - [[3], 1, Detect, [nc]] # 4
