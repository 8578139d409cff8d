//! Tests of the sequence code.
