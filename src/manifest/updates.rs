//! When a node's operating system updates itself.

use std::fmt;
use std::str::FromStr;

use super::{OneOr, choices, sections};
use crate::bundle::{Invalid, string_form};

const DAY: u32 = 24 * 60;
const WEEK: u32 = 7 * DAY;

pub type Updates = OneOr<UpdateMode, Window>;

sections! {
    /// When the node may reboot for an update.
    #[derive(Copy)]
    pub struct Window {
        /// The day on which it opens. The default is every day.
        pub day: Option<Weekday>,
        /// `HH:MM`, in UTC.
        pub start: TimeOfDay,
        /// How long it stays open, from 15 to 1439. The default is 60.
        #[serde(default)]
        pub minutes: Minutes,
    }
}

choices! {
    pub enum UpdateMode {
        Off,
        Immediate,
    }

    pub enum Weekday {
        Mon,
        Tue,
        Wed,
        Thu,
        Fri,
        Sat,
        Sun,
    }
}

impl Weekday {
    pub const ALL: [Self; 7] = [Self::Mon, Self::Tue, Self::Wed, Self::Thu, Self::Fri, Self::Sat, Self::Sun];

    /// As systemd, Zincati and locksmith write it.
    pub fn name(self) -> &'static str {
        ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][self as usize]
    }
}

impl Window {
    pub fn days(&self) -> &[Weekday] {
        if self.day.is_some() { self.day.as_slice() } else { &Weekday::ALL }
    }

    /// The day, unless it opens daily, and the time.
    pub fn opening(&self) -> String {
        match self.day {
            Some(day) => format!("{} {}", day.name(), self.start),
            None => self.start.to_string(),
        }
    }

    /// The minutes from one opening to the next.
    pub fn period(&self) -> u32 {
        if self.day.is_some() { WEEK } else { DAY }
    }

    /// The minutes from the start of 1970, which was a Thursday, to its first opening.
    pub fn first_opening(&self) -> u32 {
        let days = self.day.map_or(0, |day| (day as u32 + 7 - Weekday::Thu as u32) % 7);
        days * DAY + self.start.0
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let period = self.period().min(other.period());
        let opens_within = |open: &Self, next: &Self| {
            (WEEK + next.first_opening() - open.first_opening()) % period < open.minutes.get()
        };
        opens_within(self, other) || opens_within(other, self)
    }
}

/// Minutes after midnight.
#[derive(Clone, Copy, Debug)]
pub struct TimeOfDay(u32);

impl TimeOfDay {
    pub fn on_the_hour(hour: u32) -> Self {
        Self(hour * 60 % DAY)
    }
}

impl FromStr for TimeOfDay {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let below = |digits: &str, limit: u32| {
            digits
                .parse::<u32>()
                .ok()
                .filter(|number| *number < limit && digits.bytes().all(|byte| byte.is_ascii_digit()))
        };
        let parts = text.split_once(':').filter(|(_, minute)| minute.len() == 2);
        match parts.and_then(|(hour, minute)| below(hour, 24).zip(below(minute, 60))) {
            Some((hour, minute)) => Ok(Self(hour * 60 + minute)),
            None => {
                Err(Invalid::new(format!("{text:?} is not a time of day"), "write one from 00:00 to 23:59, in UTC"))
            }
        }
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 60, self.0 % 60)
    }
}

string_form!(TimeOfDay);

/// A window's length. Zincati looks only every five minutes, and locksmith refuses a whole day.
#[derive(Clone, Copy, Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(try_from = "u32")]
#[schemars(inline, description = "")]
pub struct Minutes(u32);

impl Minutes {
    pub const HALF_AN_HOUR: Self = Self(30);

    pub fn get(self) -> u32 {
        self.0
    }
}

impl Default for Minutes {
    fn default() -> Self {
        Self(60)
    }
}

impl TryFrom<u32> for Minutes {
    type Error = Invalid;

    fn try_from(minutes: u32) -> Result<Self, Invalid> {
        if (15..DAY).contains(&minutes) {
            return Ok(Self(minutes));
        }
        let fix = "write 15 to 1439, or `updates: immediate` for any time";
        Err(Invalid::new(format!("a window cannot last {minutes} minutes"), fix))
    }
}

#[cfg(test)]
mod tests {
    use super::Weekday::{Mon, Sun, Thu, Wed};
    use super::*;

    #[test]
    fn windows_overlap_across_midnight_and_the_end_of_the_week() {
        let window = |(day, start, minutes): (Option<Weekday>, &str, u32)| Window {
            day,
            start: start.parse().unwrap(),
            minutes: Minutes(minutes),
        };
        for (one, other, expected) in [
            ((None, "03:00", 60), (None, "03:59", 15), true),
            ((None, "03:00", 60), (None, "04:00", 60), false),
            ((None, "23:30", 60), (Some(Mon), "00:15", 15), true),
            ((Some(Sun), "23:30", 60), (Some(Mon), "00:15", 15), true),
            ((Some(Wed), "23:30", 60), (Some(Thu), "00:15", 15), true),
            ((Some(Sun), "03:00", 60), (Some(Mon), "03:00", 60), false),
        ] {
            assert_eq!(window(one).overlaps(&window(other)), expected, "{one:?} {other:?}");
            assert_eq!(window(other).overlaps(&window(one)), expected, "{other:?} {one:?}");
        }
    }
}
