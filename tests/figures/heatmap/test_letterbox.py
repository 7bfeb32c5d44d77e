import pytest
import torch

from yoloinject.probes.heatmap.letterbox import onto_image, window_of


@pytest.mark.parametrize(("left", "top", "width", "height"), [(0, 6, 96, 51), (13, 0, 69, 64), (0, 0, 96, 64)])
def test_each_pixel_reads_the_map_where_the_network_saw_it(left, top, width, height):
    white = torch.full((1, 3, 64, 96), 114 / 255)
    white[..., top : top + height, left : left + width] = 1
    # Each cell holds the position of its centre. Between the outermost centres, a position reads as itself.
    ys, xs = torch.meshgrid(torch.arange(4.0, 64, 8), torch.arange(4.0, 96, 8), indexing="ij")

    across, down = (onto_image(cells, window_of(white), 177, 333) for cells in (xs, ys))

    assert across[0].tolist() == pytest.approx(
        [min(max(left + (x + 0.5) * width / 333, 4), 92) for x in range(333)], abs=1e-3
    )
    assert down[:, 0].tolist() == pytest.approx(
        [min(max(top + (y + 0.5) * height / 177, 4), 60) for y in range(177)], abs=1e-3
    )
