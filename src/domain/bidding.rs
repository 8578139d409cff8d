//! How bid requests are read: where the user's id is, and which consent rules hold.

use std::num::NonZeroU16;

use serde::Deserialize;

use super::event::excerpt;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bidding {
    /// In the order in which they are tried.
    pub id_sources: Vec<IdSource>,
    /// The bidder's number in IAB Europe's vendor list. Without it, no TCF string grants anything.
    pub tcf_vendor_id: Option<NonZeroU16>,
    /// Rules that the bidder has applied already.
    pub skip_rules: Vec<Rule>,
}

impl Default for Bidding {
    fn default() -> Self {
        Self {
            id_sources: vec![IdSource::BuyerUid, IdSource::Ifa],
            tcf_vendor_id: None,
            skip_rules: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum IdSource {
    BuyerUid,
    /// The exchange's own cookie.
    ExchangeId,
    Ifa,
    /// The whole setting, such as `eids:pubcid.org`.
    Eids(String),
}

const EIDS: &str = "eids:";

impl IdSource {
    /// As the configuration spells it.
    pub fn name(&self) -> &str {
        match self {
            Self::BuyerUid => "user.buyeruid",
            Self::ExchangeId => "user.id",
            Self::Ifa => "device.ifa",
            Self::Eids(name) => name,
        }
    }

    /// Whether this names the extended ids whose `source` is `domain`.
    pub fn is_eids_of(&self, domain: &str) -> bool {
        self.name().strip_prefix(EIDS).is_some_and(|own| own.eq_ignore_ascii_case(domain))
    }
}

impl TryFrom<String> for IdSource {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.strip_prefix(EIDS).is_some_and(|domain| !domain.is_empty() && !domain.contains(' '))
        {
            return Ok(Self::Eids(name));
        }
        let mut fields = [Self::BuyerUid, Self::ExchangeId, Self::Ifa].into_iter();
        fields.find(|field| field.name() == name).ok_or_else(|| {
            let known = "user.buyeruid, user.id, device.ifa, or eids: and a domain";
            format!("{} is not an id source; give {known}", excerpt(&name))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Coppa,
    Lmt,
    Gpc,
    UsPrivacy,
    Gpp,
    Gdpr,
}

impl Rule {
    pub const ALL: [Self; 6] =
        [Self::Coppa, Self::Lmt, Self::Gpc, Self::UsPrivacy, Self::Gpp, Self::Gdpr];

    pub fn name(self) -> &'static str {
        match self {
            Self::Coppa => "coppa",
            Self::Lmt => "lmt",
            Self::Gpc => "gpc",
            Self::UsPrivacy => "us_privacy",
            Self::Gpp => "gpp",
            Self::Gdpr => "gdpr",
        }
    }
}
