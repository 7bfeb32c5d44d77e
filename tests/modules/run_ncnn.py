"""Run an NCNN model in the current folder. This is a process of its own, since a wrong model can crash NCNN."""

import ncnn
import numpy as np

net = ncnn.Net()
net.opt.num_threads = 1
net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
net.opt.use_bf16_storage = False
assert net.load_param("model.ncnn.param") == 0
assert net.load_model("model.ncnn.bin") == 0

extractor = net.create_extractor()
for name, values in np.load("inputs.npz").items():
    extractor.input(name, ncnn.Mat(values).clone())
np.savez("outputs.npz", **{name: np.array(extractor.extract(name)[1]) for name in net.output_names()})
