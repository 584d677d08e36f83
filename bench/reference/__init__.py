"""`bench reproduce`: computing what the committed reference results lack."""
