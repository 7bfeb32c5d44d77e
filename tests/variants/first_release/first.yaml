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
  - [[2], 1, Detect, [nc]] # 3
