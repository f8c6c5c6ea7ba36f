//! Digits whose reading depends on the words around them. The readings are model-labelled.

use super::{check, check_phrases};

#[test]
fn codes_are_read_digit_by_digit() {
    check(&[
        ("Your verification code is 482913.", "Your verification code is four eight two nine one three."),
        ("My PIN is 4821, card ending in 8876.", "My PIN is four eight two one, card ending in eight eight seven six."),
        ("482913 is your login code.", "Four eight two nine one three is your login code."),
        ("Enter 7301 to confirm.", "Enter seven three zero one to confirm."),
        ("The code for the gate is 1984.", "The code for the gate is one nine eight four."),
        ("Your order number is 55012.", "Your order number is five five zero one two."),
        ("Order #48213 has shipped.", "Order number four eight two one three has shipped."),
        ("Your code: 482 913", "Your code: four eight two, nine one three."),
        ("Your OTP is ab9453.", "Your OTP is ab nine four five three."),
        ("The last four digits are 2024.", "The last four digits are two zero two four."),
        ("My zip code is 90210.", "My zip code is nine zero two one zero."),
        (
            "See INV-2024-001 and AB-1234-56.",
            "See INV twenty twenty-four zero zero one and AB one two three four fifty-six.",
        ),
        ("A 2-for-1 deal for 5-10-year-olds.", "A two-for-one deal for five to ten-year-olds."),
        ("The war ending in 1945 was long.", "The war ending in nineteen forty-five was long."),
        ("The code is 5000 lines long.", "The code is five thousand lines long."),
        ("We order 500 pens.", "We order five hundred pens."),
    ]);
}

#[test]
fn amounts_are_read_as_amounts() {
    check(&[
        (
            "The population is 8336817.",
            "The population is eight million three hundred thirty-six thousand eight hundred seventeen.",
        ),
        (
            "It got 1234567 views.",
            "It got one million two hundred thirty-four thousand five hundred sixty-seven views.",
        ),
        ("The total is 2000000001.", "The total is two billion one."),
        ("It seats 125-1250 people.", "It seats one hundred twenty-five to one thousand two hundred fifty people."),
        ("It weighs 455-1025 kg.", "It weighs four hundred fifty-five to one thousand twenty-five kilograms."),
    ]);
}

#[test]
fn telephone_numbers_are_read_in_groups() {
    check(&[
        ("Ring 1800 555 012.", "Ring one eight zero zero, five five five, zero one two."),
        ("Call us on 13 11 14.", "Call us on one three, one one, one four."),
        ("Phone: 5550162", "Phone: five five five zero one six two."),
        ("My number is 8675309.", "My number is eight six seven five three zero nine."),
        ("Text 0412 345 678 now.", "Text zero four one two, three four five, six seven eight now."),
        ("Call 1-800-FLOWERS.", "Call one, eight hundred, flowers."),
        ("Call 1-888-GET-HELP.", "Call one, eight eight eight, get help."),
        ("Call 800-555-TAXI.", "Call eight hundred, five five five, taxi."),
        ("Call me in 2025.", "Call me in twenty twenty-five."),
        ("(415) 555-0162", "Four one five, five five five, zero one six two."),
        ("I called 300 people.", "I called three hundred people."),
    ]);
}

#[test]
fn durations_are_no_times_of_day() {
    check(&[
        ("It took 5m 30s.", "It took five minutes thirty seconds."),
        ("ETA 1h30m.", "ETA one hour thirty minutes."),
        ("Up 2d 4h 1m.", "Up two days four hours one minute."),
        ("Done in 5m.", "Done in five minutes."),
        ("It is 5m wide.", "It is five meters wide."),
        ("She ran it in 2:03:59.", "She ran it in two hours three minutes and fifty-nine seconds."),
        ("The film lasts 01:30:00.", "The film lasts one hour and thirty minutes."),
        ("He did the mile in 3:59.4.", "He did the mile in three minutes and fifty-nine point four seconds."),
        ("The song is 3:45 long.", "The song is three minutes and forty-five seconds long."),
        ("It began at 2:03:59.", "It began at two oh three and fifty-nine seconds."),
        ("The time is 3:45.", "The time is three forty-five."),
        ("Come at 11:30EST.", "Come at eleven thirty E S T."),
    ]);
}

#[test]
fn both_ends_of_a_price_range_are_money() {
    check_phrases(&[
        ("$4.50-$6.75", "four dollars and fifty cents to six dollars and seventy-five cents"),
        ("£4.50–6.75", "four pounds and fifty pence to six pounds and seventy-five pence"),
        ("$250 - $300", "two hundred fifty dollars to three hundred dollars"),
        ("$1.5-$2 million", "one point five to two million dollars"),
        ("$50k-$70k", "fifty thousand dollars to seventy thousand dollars"),
        ("€10-20", "ten to twenty euros"),
        ("$20.5", "twenty dollars and fifty cents"),
    ]);
}

#[test]
fn dates_are_found_in_any_usual_form() {
    check_phrases(&[
        ("Jan-15-2020", "January fifteenth, twenty twenty"),
        ("15-JAN-20", "January fifteenth, twenty"),
        ("2020-Jan-15", "January fifteenth, twenty twenty"),
        ("Mar/3", "March third"),
        ("jan. 15", "January fifteenth"),
        ("july 25 2012", "july twenty-fifth twenty twelve"),
        ("may 3rd", "may third"),
        ("25 sept", "the twenty-fifth of September"),
        ("1998-3-4", "March fourth, nineteen ninety-eight"),
        ("1998/3/4", "March fourth, nineteen ninety-eight"),
        ("on 12/25", "on December twenty-fifth"),
        ("they march 5 miles", "they march five miles"),
        ("these 3 may fail", "these three may fail"),
    ]);
}

#[test]
fn addresses_are_read_in_full() {
    check_phrases(&[
        ("5th Ave in Austin, TX", "fifth Avenue in Austin, Texas"),
        ("1428 Elm St, Salem, OR", "fourteen twenty-eight Elm Street, Salem, Oregon"),
        ("1211 E Arques Ave", "twelve eleven East Arques Avenue"),
        (
            "1600 Pennsylvania Ave NW, Washington, DC 20500",
            "sixteen hundred Pennsylvania Avenue Northwest, Washington, D C two zero five zero zero",
        ),
        ("120 W 42nd St", "one twenty West forty-second Street"),
        ("9 Oak Ln Apt 4", "nine Oak Lane Apartment four"),
        ("room 1204", "room twelve oh four"),
        ("in Boston, MA", "in Boston, Massachusetts"),
        ("to Jane Smith, MD", "to Jane Smith, MD"),
        ("thanks, Bob, OK", "thanks, Bob, OK"),
        ("the Ave Maria", "the Ave Maria"),
    ]);
}

#[test]
fn marks_after_a_number_are_feet_and_inches_unless_they_close_a_quotation() {
    check(&[
        ("Buy a 27\" screen.", "Buy a twenty-seven inch screen."),
        ("Buy a 13.3” laptop.", "Buy a thirteen point three inch laptop."),
        ("It is 8' long.", "It is eight feet long."),
        ("It is 8′ by 10″.", "It is eight feet by ten inches."),
        ("He is 6' 2\" tall.", "He is six foot two tall."),
        ("\"I am 27\" he said.", "\"I am twenty-seven\" he said."),
        ("She said 'take 8' twice.", "She said 'take eight' twice."),
        ("At 40°26'46\"N.", "At forty degrees twenty-six minutes forty-six seconds N."),
    ]);
}
