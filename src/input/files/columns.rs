//! Which field a column, or a JSON key in a file, stands for.

use smallvec::SmallVec;

use crate::input::field::Field;

/// How sure a name makes its field. Where several columns could be one field, the surest is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// A name that might mean something else, such as `time` beside a `timestamp`.
    Loose,
    Customary,
    Own,
    Flag,
}

type Folded = SmallVec<[u8; 32]>;

/// The names that `--column` gives, beside the built-in ones.
pub struct Columns {
    flags: Vec<(Field, Folded)>,
}

impl Columns {
    pub fn new(flags: &[(Field, String)]) -> Self {
        Self { flags: flags.iter().map(|(field, name)| (*field, fold(name))).collect() }
    }

    pub fn field_of(&self, name: &str) -> Option<(Field, Claim)> {
        let name = fold(name);
        match self.flags.iter().find(|(_, flagged)| *flagged == name) {
            Some((field, _)) => Some((*field, Claim::Flag)),
            None => built_in(&name),
        }
    }
}

/// A name without case, spaces and punctuation, so that `User ID` and `userId` are `user_id`.
fn fold(name: &str) -> Folded {
    let kept = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let name = name.trim_start_matches('\u{feff}').trim();
    name.bytes().filter(kept).map(|byte| byte.to_ascii_lowercase()).collect()
}

fn built_in(folded: &[u8]) -> Option<(Field, Claim)> {
    Some(match folded {
        b"userid" => (Field::UserId, Claim::Own),
        b"timestamp" => (Field::Timestamp, Claim::Own),
        b"url" => (Field::Url, Claim::Own),
        b"event" => (Field::Event, Claim::Own),
        b"site" => (Field::Site, Claim::Own),
        b"goal" => (Field::Goal, Claim::Own),
        b"id" => (Field::Id, Claim::Own),
        b"orderid" => (Field::OrderId, Claim::Own),
        b"anonymousid" => (Field::AnonymousId, Claim::Own),
        b"topic" => (Field::Topic, Claim::Own),
        b"userpseudoid" => (Field::AnonymousId, Claim::Customary),
        b"at" | b"eventtimestamp" | b"eventtime" | b"datetime" => {
            (Field::Timestamp, Claim::Customary)
        }
        b"pageurl" | b"pagelocation" => (Field::Url, Claim::Customary),
        b"eventname" => (Field::Event, Claim::Customary),
        b"transactionid" => (Field::OrderId, Claim::Customary),
        b"time" => (Field::Timestamp, Claim::Loose),
        b"pagepath" => (Field::Url, Claim::Loose),
        b"eventtype" => (Field::Event, Claim::Loose),
        _ => return None,
    })
}
