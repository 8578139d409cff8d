//! The core segment of a TC string, from version 2 of IAB Europe's framework.

use super::bits::Bits;
use super::consent::Cause;

/// Using the device's storage, making an advertising profile, and using it to select ads.
const PURPOSES: [usize; 3] = [1, 3, 4];
const PURPOSE_BITS: usize = 24;
/// The one publisher restriction that leaves consent as a legal basis.
const REQUIRE_CONSENT: usize = 1;

/// Whether the string lets `vendor` profile the user for advertising.
pub fn check(string: &str, vendor: usize) -> Result<(), Cause> {
    let mut bits = Bits::new(string.split('.').next().unwrap_or_default())?;
    let version = bits.number(6)?;
    // Two times; the consent tool's id, version and screen; language; list and policy versions.
    bits.skip(2 * 36 + 12 + 12 + 6 + 12 + 12 + 6)?;
    // The framework has declared strings with a global scope invalid.
    let is_service_specific = bits.flag()?;
    if version != 2 || !is_service_specific {
        return Err(Cause::Unreadable);
    }
    // Non-standard texts and special features.
    bits.skip(1 + 12)?;
    let purposes = bits.number(PURPOSE_BITS)?;
    // Legitimate interests, which these purposes cannot rest on; purpose 1's treatment; country.
    bits.skip(PURPOSE_BITS + 1 + 12)?;
    let has_consent = lists(&mut bits, vendor)?;
    let _has_legitimate_interest = lists(&mut bits, vendor)?;
    let is_restricted = restricts(&mut bits, vendor)?;
    let has_purposes = PURPOSES.iter().all(|purpose| purposes >> (PURPOSE_BITS - purpose) & 1 == 1);
    if has_purposes && has_consent && !is_restricted { Ok(()) } else { Err(Cause::Denied) }
}

/// Reads a list of vendors, which is a bit for each or ranges.
fn lists(bits: &mut Bits<'_>, vendor: usize) -> Result<bool, Cause> {
    let last_vendor = bits.number(16)?;
    if bits.flag()? {
        return in_ranges(bits, vendor);
    }
    let mut field = bits.clone();
    bits.skip(last_vendor)?;
    Ok(vendor <= last_vendor && field.skip(vendor - 1).and_then(|()| field.flag())?)
}

fn in_ranges(bits: &mut Bits<'_>, vendor: usize) -> Result<bool, Cause> {
    let mut found = false;
    for _ in 0..bits.number(12)? {
        let (is_range, first) = (bits.flag()?, bits.number(16)?);
        let last = if is_range { bits.number(16)? } else { first };
        found |= (first..=last).contains(&vendor);
    }
    Ok(found)
}

/// Whether the publisher has taken one of the purposes away from the vendor.
fn restricts(bits: &mut Bits<'_>, vendor: usize) -> Result<bool, Cause> {
    let mut found = false;
    for _ in 0..bits.number(12)? {
        let (purpose, restriction) = (bits.number(6)?, bits.number(2)?);
        let names_vendor = in_ranges(bits, vendor)?;
        found |= names_vendor && PURPOSES.contains(&purpose) && restriction != REQUIRE_CONSENT;
    }
    Ok(found)
}
