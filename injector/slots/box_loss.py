"""`function(pred, target, **options)`: takes two tensors of N boxes, and gives N losses or similarities."""

from yoloinject.slots._own_loss import OwnLoss


class BoxLoss(OwnLoss):
    meaning = "a function that gives a loss for each pair of boxes"
    term = "box"


SLOT = BoxLoss()
