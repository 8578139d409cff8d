//! The consent rules. Where signals disagree the stricter one holds, and one that cannot be read
//! counts as a refusal.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Read, gpp, tcf};
use crate::domain::bidding::{Bidding, Rule};
use crate::input::json::cursor::{Cursor, Value};

/// The EEA, the parts of it that have codes of their own, the UK and Gibraltar. OpenRTB asks for
/// three letters, and some exchanges send two.
const GDPR_COUNTRIES: [&str; 79] = [
    "AUT", "AT", "BEL", "BE", "BGR", "BG", "HRV", "HR", "CYP", "CY", "CZE", "CZ", "DNK", "DK",
    "EST", "EE", "FIN", "FI", "FRA", "FR", "DEU", "DE", "GRC", "GR", "HUN", "HU", "IRL", "IE",
    "ITA", "IT", "LVA", "LV", "LTU", "LT", "LUX", "LU", "MLT", "MT", "NLD", "NL", "POL", "PL",
    "PRT", "PT", "ROU", "RO", "SVK", "SK", "SVN", "SI", "ESP", "ES", "SWE", "SE", "ISL", "IS",
    "LIE", "LI", "NOR", "NO", "ALA", "AX", "GUF", "GF", "GLP", "GP", "MTQ", "MQ", "MYT", "YT",
    "REU", "RE", "MAF", "MF", "GBR", "GB", "UK", "GIB", "GI",
];

/// Why nobody may be looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub rule: Rule,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Denied,
    Unreadable,
    /// GDPR applies and there is no TC string, or a GPP section is in force but absent.
    Missing,
    /// GDPR applies, and `tcf_vendor_id` is not set.
    NoVendorId,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Unreadable => "unreadable",
            Self::Missing => "missing",
            Self::NoVendorId => "no_vendor_id",
        }
    }
}

#[derive(Default)]
pub(super) struct Signals<'a> {
    /// The object itself, which may not be one.
    pub regs: Flag,
    pub coppa: Flag,
    pub lmt: Flag,
    pub gpc: Flag,
    pub gdpr: Flag,
    pub us_privacy: Strings<'a>,
    pub gpp: Strings<'a>,
    pub gpp_sid: SectionIds,
    pub tcf: Strings<'a>,
    /// Where the device is, and where the user lives.
    pub country: Value<'a>,
    pub home: Value<'a>,
}

impl Signals<'_> {
    pub fn check(&self, bidding: &Bidding) -> Result<(), Refusal> {
        let mut rules = Rule::ALL.into_iter().filter(|rule| !bidding.skip_rules.contains(rule));
        rules
            .try_for_each(|rule| self.apply(rule, bidding).map_err(|cause| Refusal { rule, cause }))
    }

    fn apply(&self, rule: Rule, bidding: &Bidding) -> Result<(), Cause> {
        match rule {
            Rule::Lmt => self.lmt.check(),
            _ if self.regs == Flag::Unreadable => Err(Cause::Unreadable),
            Rule::Coppa => self.coppa.check(),
            Rule::Gpc => self.gpc.check(),
            Rule::UsPrivacy => self.us_privacy.check_each(gpp::check_us_privacy),
            Rule::Gpp => self.check_gpp(),
            Rule::Gdpr if self.is_under_gdpr() => self.check_tcf(bidding),
            Rule::Gdpr => Ok(()),
        }
    }

    /// Visits the id and text of every section of every GPP string.
    fn each_section(
        &self,
        mut visit: impl FnMut(usize, &str) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        self.gpp.check_each(|string| {
            gpp::sections(string)?.into_iter().try_for_each(|(id, text)| visit(id, text))
        })
    }

    fn check_gpp(&self) -> Result<(), Cause> {
        // The older field says all that its section does, and has a rule of its own.
        let mut found = u128::from(!self.us_privacy.0.is_empty()) << gpp::US_PRIVACY;
        self.each_section(|id, text| {
            found |= 1 << id;
            if self.gpp_sid.allows(id) { gpp::check_section(id, text) } else { Ok(()) }
        })?;
        let lacking = self.gpp_sid.named & !found;
        if lacking >> (gpp::LAST_WITHOUT_OPT_OUTS + 1) == 0 { Ok(()) } else { Err(Cause::Missing) }
    }

    fn is_under_gdpr(&self) -> bool {
        let by_country = || match self.country.or(self.home).string() {
            Some(code) if !code.is_empty() => {
                GDPR_COUNTRIES.iter().any(|known| known.eq_ignore_ascii_case(&code))
            }
            // With nothing else to go by, a TC string says that the user was asked.
            _ => !self.tcf.0.is_empty() || self.has_european_section(),
        };
        self.gpp_sid.names(gpp::TCF_EUROPE)
            || match self.gdpr {
                Flag::Absent => by_country(),
                Flag::No => false,
                Flag::Unreadable | Flag::Yes => true,
            }
    }

    fn has_european_section(&self) -> bool {
        let mut found = false;
        let read = self.each_section(|id, _| {
            found |= id == gpp::TCF_EUROPE;
            Ok(())
        });
        read.is_ok() && found && self.gpp_sid.allows(gpp::TCF_EUROPE)
    }

    fn check_tcf(&self, bidding: &Bidding) -> Result<(), Cause> {
        let vendor = bidding.tcf_vendor_id.ok_or(Cause::NoVendorId)?.get().into();
        let mut outcome = Err(Cause::Missing);
        let mut check = |string: &str| {
            outcome = Ok(());
            tcf::check(string, vendor)
        };
        self.tcf.check_each(&mut check)?;
        self.each_section(|id, text| if id == gpp::TCF_EUROPE { check(text) } else { Ok(()) })?;
        outcome
    }
}

/// From the least strict to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flag {
    #[default]
    Absent,
    No,
    Unreadable,
    Yes,
}

impl Flag {
    pub fn read(&mut self, cursor: &mut Cursor<'_>) -> Read {
        let given = match cursor.value()? {
            value if value.is_blank() => Self::Absent,
            Value::Number("0") | Value::Plain("0") | Value::Other("false") => Self::No,
            Value::Number("1") | Value::Plain("1") | Value::Other("true") => Self::Yes,
            _ => Self::Unreadable,
        };
        *self = given.max(*self);
        Ok(())
    }

    /// Reads what stands where the object with this flag should. PHP writes an empty one as `[]`.
    pub fn read_misshapen(&mut self, cursor: &mut Cursor<'_>) -> Read {
        let value = cursor.value()?;
        if !value.is_blank() && value != Value::Other("[]") {
            *self = Self::Unreadable.max(*self);
        }
        Ok(())
    }

    fn check(self) -> Result<(), Cause> {
        match self {
            Self::Absent | Self::No => Ok(()),
            Self::Unreadable => Err(Cause::Unreadable),
            Self::Yes => Err(Cause::Denied),
        }
    }
}

/// A signal's strings, from each place that has one. `None` is a value that is no string.
#[derive(Default)]
pub(super) struct Strings<'a>(SmallVec<[Option<Cow<'a, str>>; 2]>);

impl<'a> Strings<'a> {
    pub fn read(&mut self, cursor: &mut Cursor<'a>) -> Read {
        let value = cursor.value()?;
        if !value.is_blank() {
            self.0.push(value.string());
        }
        Ok(())
    }

    fn check_each(&self, mut check: impl FnMut(&str) -> Result<(), Cause>) -> Result<(), Cause> {
        self.0.iter().try_for_each(|string| check(string.as_deref().ok_or(Cause::Unreadable)?))
    }
}

/// The GPP sections that are in force. If the request does not say, all of them are.
#[derive(Default)]
pub(super) struct SectionIds {
    named: u128,
    is_unreadable: bool,
}

impl SectionIds {
    /// An array of numbers or, as in a URL, a string of them with commas between.
    pub fn read(&mut self, cursor: &mut Cursor<'_>) -> Read {
        if cursor.peek() == Some(b'[') {
            return cursor.array(|cursor| cursor.value().map(|id| self.add(id))).map(drop);
        }
        cursor.value().map(|ids| self.add(ids))
    }

    fn add(&mut self, ids: Value<'_>) {
        if ids.is_blank() {
            return;
        }
        for id in ids.scalar().unwrap_or_default().split(',') {
            // -1 says that none is in force, and no section has the id 0.
            match if id == "-1" { Ok(0) } else { id.trim().parse() } {
                Ok(id @ ..gpp::SECTIONS) => self.named |= 1 << id,
                _ => self.is_unreadable = true,
            }
        }
    }

    fn names(&self, id: usize) -> bool {
        self.named >> id & 1 == 1
    }

    fn allows(&self, id: usize) -> bool {
        self.named == 0 || self.is_unreadable || self.names(id)
    }
}
