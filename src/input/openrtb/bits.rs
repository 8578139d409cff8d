//! The bits of a consent string, read where they lie.
//!
//! Decoders that build sets of vendors turn 23 KB of ranges into 268 million entries. Asking
//! about one vendor takes no memory, and time in proportion to the string.

use super::consent::Cause;

const NOT_A_DIGIT: u8 = 0xff;

/// The value of each digit of URL-safe base64.
const DIGITS: [u8; 256] = {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let (mut digits, mut value) = ([NOT_A_DIGIT; 256], 0);
    while value < alphabet.len() {
        digits[alphabet[value] as usize] = value as u8;
        value += 1;
    }
    digits
};

/// Every way to fail is [`Cause::Unreadable`].
#[derive(Clone)]
pub struct Bits<'a> {
    digits: &'a [u8],
    at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(text: &'a str) -> Result<Self, Cause> {
        let digits = text.trim_end_matches('=').as_bytes();
        let all = digits.iter().fold(0, |all, &digit| all | DIGITS[usize::from(digit)]);
        if all == NOT_A_DIGIT { Err(Cause::Unreadable) } else { Ok(Self { digits, at: 0 }) }
    }

    pub fn skip(&mut self, width: usize) -> Result<(), Cause> {
        self.at += width;
        if self.at > 6 * self.digits.len() { Err(Cause::Unreadable) } else { Ok(()) }
    }

    /// A big-endian number of at most 24 bits.
    pub fn number(&mut self, width: usize) -> Result<usize, Cause> {
        let first = self.at / 6;
        self.skip(width)?;
        let end = self.at.div_ceil(6);
        let append = |sum: u64, &digit: &u8| sum << 6 | u64::from(DIGITS[usize::from(digit)]);
        let whole_digits = self.digits[first..end].iter().fold(0, append);
        Ok((whole_digits >> (6 * end - self.at)) as usize & ((1 << width) - 1))
    }

    pub fn flag(&mut self) -> Result<bool, Cause> {
        Ok(self.number(1)? == 1)
    }

    /// A number in Fibonacci coding, which ends at two ones in a row.
    pub fn fibonacci(&mut self) -> Result<usize, Cause> {
        let (mut sum, mut previous) = (0, false);
        for weight in [1, 2, 3, 5, 8, 13, 21, 34, 55, 89] {
            let bit = self.flag()?;
            if bit && previous {
                return Ok(sum);
            }
            sum += weight * usize::from(bit);
            previous = bit;
        }
        Err(Cause::Unreadable)
    }
}
