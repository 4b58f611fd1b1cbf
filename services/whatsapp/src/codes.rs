//! WhatsApp's error codes: what to do about each, its cause and its remedy.
//!
//! The code alone decides, because throttling comes as HTTP 400 and calls itself an `OAuthException`.

use prusik_meta_adapter::Action::{Fail, Pause, Retry, Unknown, WindowClosed};
use prusik_meta_adapter::{Advice, Refusal};

pub(crate) const PAIR_RATE: i64 = 131056;

pub(crate) fn advise(refusal: &Refusal) -> Option<Advice> {
    let code = refusal.code;
    let with = |action| move |words| (action, words);
    passing(code)
        .or_else(|| account(code).map(with(Pause)))
        .or_else(|| recipient(code).or_else(|| request(code)).map(with(Fail)))
}

fn passing(code: i64) -> Option<Advice> {
    Some(match code {
        2 | 131016 | 133004 => (Retry, "WhatsApp is unavailable for now. If it lasts, see metastatus.com"),
        131057 => (Retry, "the account is under maintenance. Wait a few minutes"),
        4 | 80007 | 130429 => (Retry, "the number is sending too fast. If it recurs, lower PRUSIK_WHATSAPP_RATE"),
        PAIR_RATE => (Retry, "too many messages went to this one person. Wait, and send them fewer"),
        1 | 131000 => (Unknown, "WhatsApp failed without saying why. If it recurs, see metastatus.com"),
        131047 => (
            WindowClosed,
            "the person last wrote over 24 hours ago. Send a template, or set whatsapp.reopen_template in the manifest",
        ),
        _ => return None,
    })
}

fn account(code: i64) -> Option<&'static str> {
    Some(match code {
        0 | 190 => {
            "the token has expired or is not valid. Put a system user's token in PRUSIK_WHATSAPP_TOKEN and restart"
        }
        3 | 10 | 200..=299 | 131005 => {
            "the token lacks a permission. Assign the WhatsApp account to the system user, and make a token with \
             whatsapp_business_messaging and whatsapp_business_management"
        }
        368 | 131031 => "Meta has restricted the account. See Business Support Home for the reason and the appeal",
        131042 => {
            "the account's payment method has a problem, or there is none and the month's 1,000 free service messages \
             are spent. Add or correct it in WhatsApp Manager"
        }
        131045 | 133010 => "the number is not registered with the Cloud API. Register it in WhatsApp > API Setup",
        33 => "the business's number was deleted. Correct PRUSIK_WHATSAPP_PHONE_NUMBER_ID",
        131037 => "the number has no approved display name. Submit one in WhatsApp Manager",
        131048 => "too many of the number's messages were reported as spam. See its quality rating in WhatsApp Manager",
        131064 => "the account has reached its messaging limit. See the limit and its cause in WhatsApp Manager",
        _ => return None,
    })
}

fn recipient(code: i64) -> Option<&'static str> {
    Some(match code {
        131026 => "the person is not on WhatsApp, or their app is too old. Reach them another way",
        131030 => {
            "a test number writes only to the phones on its list. Add this one in WhatsApp > API Setup; for Mexico \
             and Argentina also set PRUSIK_WHATSAPP_DROP_MOBILE_PREFIX=true"
        }
        131021 => "the recipient is the business's own number. Write to another",
        131050 => "the person has opted out of marketing. Send them none until they opt in again",
        131049 => "the person has had too much marketing lately. Wait at least 24 hours",
        130472 => "Meta holds back marketing to this person as an experiment. Wait for them to write first",
        130497 => "the account may not write to this person's country. Reach them another way",
        131062 => "this kind of message needs a phone number, and only a user id is known. Ask for their number",
        _ => return None,
    })
}

fn request(code: i64) -> Option<&'static str> {
    Some(match code {
        100 | 131008 | 131009 => {
            "a parameter is missing or wrong. Check the recipient, and PRUSIK_WHATSAPP_PHONE_NUMBER_ID with `prusik doctor`"
        }
        131051 => "WhatsApp does not support this kind of message. Send text",
        131052 | 131053 => "WhatsApp could not move the file. Use a smaller one of a supported type",
        135000 => "WhatsApp refused the request without a reason. If it is a template, create it afresh",
        132000 => "the number of variables is not the template's. Give one value for each",
        132001 => "no approved template has this name and language. Check both in WhatsApp Manager",
        132005 => "the template is too long once filled in. Shorten its variables",
        132007 => "the template breaks WhatsApp's policy. Reword it in WhatsApp Manager",
        132012 => "a variable is not in the form that the template expects. Compare them in WhatsApp Manager",
        132015 => "the template is paused for low quality. Edit it, or use another",
        132016 => "the template is disabled for low quality. Create another",
        _ => return None,
    })
}
