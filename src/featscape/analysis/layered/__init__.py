"""Analyse a capped space, and any space under swaps, through the faces of its subsets.

A subset's *faces* have one feature fewer, and its *extensions* one more. Those that a swap reaches
are the other extensions of its faces. So all that a subset needs to know of its neighbours is known
of itself and its faces, and every face lies below the cap.

The subsets below the cap are few, and are *held* in arrays. Those at the cap are only read, a block
at a time. A cube is analysed as the space that is capped at n.

Subsets are named here by their ids in an `UpToSize` space.
"""
