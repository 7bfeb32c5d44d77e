nc: 2
backbone:
  - [-1, 1, Conv, [16, 3, 2]] # 0
  - [-1, 1, Conv, [32, 3, 2]] # 1
  - [-1, 1, C2f, [32, True]] # 2
head:
  - [[2], 1, Detect, [nc]] # 3
