//! CSIDH, CTIDH and their variants as a non-interactive key exchange.
