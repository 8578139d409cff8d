//! Tests of the input code.
