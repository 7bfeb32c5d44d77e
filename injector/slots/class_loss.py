"""`function(logits, targets, **options)`: takes two tensors of one shape, and gives losses of that shape."""

from yoloinject.slots._own_loss import OwnLoss


class ClassLoss(OwnLoss):
    meaning = "a function that gives a loss for each class score"
    term = "cls"


SLOT = ClassLoss()
