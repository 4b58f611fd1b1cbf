//! Instagram's error codes: what to do about each, its cause and its remedy.

use prusik_meta_adapter::Action::{Fail, Pause, Retry, Unknown, WindowClosed};
use prusik_meta_adapter::{Advice, Refusal};

/// Subcodes come first: code 10, for one, is a closed window, a blocked person or a missing permission.
pub(crate) fn advise(refusal: &Refusal) -> Option<Advice> {
    Some(match (refusal.code, refusal.subcode.unwrap_or(0)) {
        (10, 2534022 | 2018278) => {
            (WindowClosed, "the person last wrote over 24 hours ago. Wait for them to write; staff have 7 days")
        }
        (551, _) | (200, 1545041) | (10, 2018108) => {
            (Fail, "the person is unavailable or has blocked the account. Reach them another way")
        }
        (100, 2534014 | 2018001) => (Fail, "this account knows no person with that id. Wait for them to write"),
        (100, 2534038) => (Fail, "the text is too long. Shorten it"),
        (100, 2018008 | 2018047 | 2018109) => (Fail, "the attachment was refused. Check its type and size"),
        (100, 2534037) | (2018300, _) | (_, 2018300) => {
            (Fail, "another app owns this thread. Make this app the default in the account's conversation routing")
        }
        (200, 2534041) => {
            (Pause, "access to messages is switched off. In Instagram's settings, allow connected tools to reach them")
        }
        (100, 2534029) | (10, 1893063) | (368, _) => {
            (Pause, "Meta has restricted the account's messaging. See Account Status in the Instagram app")
        }
        (100, 2534013) | (10, 2534077) => {
            (Pause, "the Facebook Page is not linked to this Instagram account. Link them, and make a new token")
        }
        (190, _) => {
            (Pause, "the token has expired or is not valid. Put a new one in PRUSIK_INSTAGRAM_TOKEN and restart")
        }
        (1, 99) | (10 | 200, _) => (
            Pause,
            "the token lacks a permission. Make one that may manage messages, and see whether the app needs App Review",
        ),
        (100, _) => (Fail, "a parameter is missing or wrong. Check PRUSIK_INSTAGRAM_ACCOUNT_ID with `prusik doctor`"),
        (4 | 17 | 32 | 613 | 80002, _) => {
            (Retry, "the account is calling too fast. If it recurs, lower PRUSIK_INSTAGRAM_RATE")
        }
        (2, _) => (Retry, "Instagram is unavailable for now, or the person has blocked the account. Wait a while"),
        (1, _) => (Unknown, "Instagram failed without saying why, which it also does after sending. Look in the app"),
        _ => return None,
    })
}

/// For a send with the `HUMAN_AGENT` tag. There a bare code 10 refuses the tag alone, and untagged sends still work.
pub(crate) fn advise_tagged(refusal: &Refusal) -> Option<Advice> {
    match (refusal.code, refusal.subcode.unwrap_or(0)) {
        (10, 0) => Some((
            Fail,
            "a reply after 24 hours needs the Human Agent feature, which this app lacks. Reply from the Instagram app \
             or wait for the person to write, and ask for Human Agent in App Review",
        )),
        _ => advise(refusal),
    }
}
