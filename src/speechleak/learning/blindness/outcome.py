"""What the check for blindness can find. Stored audits hold these words, and reading one needs no PyTorch."""

from typing import Literal

Visibility = Literal["independent", "keyed", "like noise", "read", "unexplained", "partly read", "unread"]
"""
independent  the release is the same whatever is said
keyed        it depends on the speech only once its randomness is fixed
like noise   no dependence was found, and its randomness cannot be fixed
read         it depends on the speech, and the attacker's features follow all of that
unexplained  a folder's releases hold more than their recordings explain
partly read  the features follow only a part
unread       they do not follow it
"""
