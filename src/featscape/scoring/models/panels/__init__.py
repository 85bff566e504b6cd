"""Score a capped space with a subset in each lane, for LDA, naive Bayes and least squares.

Consecutive subsets of a capped space differ only in their last feature. So the other features are
fitted once, and sixteen last features are added to that fit side by side. The modules use these
words:

- A *bit* numbers the features from the last, as in a subset's index. The columns of `always` count
  as one more feature, with the highest bit.
- A *run* is the subsets that differ only in their last feature, and its *prefix* is what they have
  in common.
- A *block* is the features of sixteen adjacent bits. Its first *panel* holds the first prepared
  column of each, one to a lane. Its second panel holds their second columns, and so on.
- A *slot* is one lane of one panel. A slot that no column fills holds zeros.
- A *term* is either one feature of the prefix, the same in every lane, or a block.
- A *position* numbers the columns of the terms, in the order in which a fit adds them.

Each number goes through the same operations as in a subcube, so a subset gets the same bits.
"""
