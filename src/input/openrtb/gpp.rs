//! Strings of IAB's Global Privacy Platform, and the older US Privacy string.

use smallvec::SmallVec;

use super::bits::Bits;
use super::consent::Cause;

/// The section that holds a TC string.
pub const TCF_EUROPE: usize = 2;
/// Up to it, Europe's are the GDPR rule's to read, and the other two say nothing about the user.
pub const LAST_WITHOUT_OPT_OUTS: usize = 4;
pub const US_PRIVACY: usize = 6;
/// Section ids are below this. Those assigned so far end at 27.
pub const SECTIONS: usize = u128::BITS as usize;

/// Each section's id and text.
pub fn sections(string: &str) -> Result<SmallVec<[(usize, &str); 4]>, Cause> {
    let mut texts = string.split('~');
    let mut header = Bits::new(texts.next().unwrap_or_default())?;
    let (kind, version) = (header.number(6)?, header.number(6)?);
    if (kind, version) != (3, 1) {
        return Err(Cause::Unreadable);
    }
    let (mut sections, mut last) = (SmallVec::new(), 0);
    for _ in 0..header.number(12)? {
        let (is_range, first) = (header.flag()?, last + header.fibonacci()?);
        last = if is_range { first + header.fibonacci()? } else { first };
        for id in first..=last {
            sections.push((id, texts.next().filter(|_| id < SECTIONS).ok_or(Cause::Unreadable)?));
        }
    }
    if texts.all(str::is_empty) { Ok(sections) } else { Err(Cause::Unreadable) }
}

/// Whether the section is free of opt-outs.
pub fn check_section(id: usize, text: &str) -> Result<(), Cause> {
    let (fields_before, opt_outs, has_gpc) = match id {
        1..=LAST_WITHOUT_OPT_OUTS => return Ok(()),
        US_PRIVACY => return check_us_privacy(text),
        // The national section.
        7 => (6, 3, true),
        // Virginia and Florida, Utah, Iowa, and the other states up to Minnesota.
        9 | 13 => (3, 2, false),
        11 => (4, 2, false),
        18 => (4, 2, true),
        8..=23 => (3, 2, true),
        // Maryland, then Indiana, Kentucky and Rhode Island.
        24 => (5, 2, true),
        25..=27 => (5, 2, false),
        _ => return Err(Cause::Unreadable),
    };
    let mut parts = text.split('.');
    let mut core = open_core(id, &mut parts)?;
    core.skip(2 * fields_before)?;
    // Of sale, sharing and targeted advertising. 0 is "does not apply", and 2 "did not opt out".
    for _ in 0..opt_outs {
        match core.number(2)? {
            0 | 2 => {}
            1 => return Err(Cause::Denied),
            _ => return Err(Cause::Unreadable),
        }
    }
    parts.filter(|_| has_gpc).try_for_each(check_gpc)
}

/// The core subsection, after its version.
fn open_core<'a>(id: usize, parts: &mut impl Iterator<Item = &'a str>) -> Result<Bits<'a>, Cause> {
    let mut next = || Bits::new(parts.next().unwrap_or_default());
    let mut core = next()?;
    match (id, core.number(6)?) {
        // These begin with a header that repeats their id, though IAB's own encoder writes none.
        (24.., first) if first == id => {
            if core.number(6)? != 1 {
                return Err(Cause::Unreadable);
            }
            core = next()?;
            core.skip(6)?;
        }
        // Their first field is the version of an agreement, which does not change the layout.
        (24.., _) | (_, 1) | (7, 2) => {}
        _ => return Err(Cause::Unreadable),
    }
    Ok(core)
}

/// The browser's Global Privacy Control.
fn check_gpc(subsection: &str) -> Result<(), Cause> {
    let mut bits = Bits::new(subsection)?;
    match (bits.number(2)?, bits.flag()?) {
        (1, false) => Ok(()),
        (1, true) => Err(Cause::Denied),
        _ => Err(Cause::Unreadable),
    }
}

/// Four characters: the version, notice given, opted out of sale, and covered by the agreement.
pub fn check_us_privacy(string: &str) -> Result<(), Cause> {
    let is_answer = |byte: &u8| b"YyNn-".contains(byte);
    match string.as_bytes() {
        [b'1', _, b'Y' | b'y', _] => Err(Cause::Denied),
        [b'1', answers @ ..] if answers.len() == 3 && answers.iter().all(is_answer) => Ok(()),
        _ => Err(Cause::Unreadable),
    }
}
