# [a|b] picks one. {city}, {country} and the like are filled with names that fit together.
# Of every list, the 3rd, 8th, 13th... item goes to the test set, the 5th, 15th... to the dev set,
# and the rest to training, so no wording or name of a person is shared.

openers:
  - ""
  - "Last [week|month|spring|winter], "
  - "Earlier this [year|week], "
  - "On [Monday|Tuesday|Friday|Sunday], "
  - "A [day|month] later, "
  - "According to [officials|the report|local papers], "
  - "In [January|April|June|October], "
  - "To [everyone's|nobody's] surprise, "
  - "After [a long delay|weeks of talks], "
  - "Despite the [weather|cost|strike], "
  - "Meanwhile, "
  - "Yesterday "
  - "As expected, "
  - "This [morning|summer], "
  - "Once again, "

clauses:
  - "{person} [flew|drove|sailed] from {city} to {other_city}"
  - "[heavy rain|a storm|thick fog] closed the airport in {city}, {country}"
  - "the [night train|express bus] from {city} reached {other_city} [late|on time]"
  - "{country} signed a [trade|fishing|border] agreement with {other_country}"
  - "{person} opened a [bakery|clinic] near the centre of {city}"
  - "the mayor of {city} [met|thanked|criticised] {person}"
  - "[prices|rents|wages] [rose|fell] in {country} faster than elsewhere in {continent}"
  - "students in {city}, {country}, [marched|voted] against higher fees"
  - "{person}, a [nurse|pilot|chemist] from {country}, won the prize"
  - "we [spent|wasted] three days in {city} before leaving for {other_country}"
  - "{country} beat {other_country} in the [final|opening match]"
  - "a [new|second] factory was [built|promised] outside {city}"
  - "{person} told [reporters|investors] that {country} needs better roads"
  - "[doctors|teachers|farmers] across {continent} [asked for|refused] help"
  - "exports from {country} to {continent} [doubled|slowed]"
  - "the [museum|library|stadium] in {city} [reopened|lost power]"
  - "{person} and {other_person} [arrived in|returned to] {city}"
  - "the government of {country} [raised|cut] taxes on [fuel|bread] from {continent}"
  - "a [court|jury] in {city} [cleared|fined] {person}"
  - "nobody could [find|explain] the missing [papers|luggage]"
  - "[flights|ferries] between {city} and {other_city} were [cancelled|resumed]"
  - "{city} became the [busiest|most expensive] city in {country}"
  - "{person} [moved|retired] to {city} after ten years in {other_country}"
  - "the [embassy|ambassador] of {other_country} in {city} [issued|withdrew] a warning"
  - "[tourists|traders] from {continent} filled the hotels of {city}"
  - "my [sister|colleague|neighbour] [studied|worked] in {city}, the home town of {person}"
  - "{country} [banned|approved] imports of [rice|steel|timber] from {other_country}"
  - "the [talks|meetings] [ended|began] without [a deal|any result]"
  - "a [drought|flood|heatwave] hit [northern|southern|western] {country}"
  - "{person} [photographed|painted] the streets of {city}"
  - "the [team|orchestra] from {city} toured {continent}"
  - "[police|inspectors] in {city} [questioned|released] {person}"
  - "a [bank|newspaper] based in {city} [hired|dismissed] {person}"
  - "it [rained|snowed] all [night|weekend], so we stayed at home"
  - "voters in {country} [chose|rejected] {person}"
  - "the road to {city} was [blocked|repaired] by [soldiers|volunteers]"
  - "{person} [wrote|reviewed] a book about {country} and {other_country}"
  - "[engineers|miners] from {country} [gathered|camped] in {other_city}"
  - "{other_country} [sent|offered] [aid|doctors] to {country}"
  - "[our|their] [flight|parcel] to {city}, {country} was delayed"
  - "[Nice|Good] weather brought crowds to the parks of {city}"
  - "{person} said that {city} is [safer|cheaper] than {other_city}"
  - "the [Reading|Science] Club [invited|welcomed] guests from {country}"
  - "the price of [coffee|copper] [fell|recovered] [sharply|a little]"
  - "a ship [left|entered] {city} with grain for {other_country}"

endings:
  - "."
  - ", [officials|witnesses] said."
  - " [again|as planned]."
  - ", [said|wrote] {other_person}."
  - ", it is [said|thought]."
  - "!"
  - " for the [first|third] time."
  - ", which [surprised|pleased] {other_person}."
  - ", and [few|many] people noticed."
  - " [today|at last]."

first_names: [Ada, Boris, Chidi, Dalia, Emeka, Farah, Goran, Hana, Ivan, Jun, Kofi, Lena, Mateo,
  Nadia, Omar, Priya, Quentin, Rosa, Sven, Tomas, Uma, Vera, Wei, Ximena, Yusuf, Zofia, Amir, Bea,
  Carlos, Dora, Elif, Felix, Grace, Hugo, Ines, Jonas, Kira, Luis, Mina, Noor, Oskar, Paula, Ravi,
  Sara, Tariq, Ursula, Viktor, Wanda, Yara, Zoran, Anna, Ben, Chen, David, Eva, Fatima, Gita,
  Henri, Ida, James, Karim, Leila, Maria, Nils, Olga, Peter, Qiu, Rafael, Sam, Tina, Ulf, Vikram,
  Will, Xavier, Yuki, Zara, Ali, Bruno, Clara, Diego, Emma, Frank, Greta, Hassan, Irene, John, Kate,
  Leo, Mark, Nina, Otto, Pablo, Rita, Simon, Tom, Udo, Valerie, Walter, Yann, Zeynep]

# A surname is a stem and an ending, which makes too many to learn by heart.
surname_stems: [Abar, Berg, Cost, Dub, Erik, Far, Gom, Hadd, It, Jens, Kim, Lars, Mens, Nov, Okaf,
  Petr, Quin, Ross, Silv, Tanak, Usm, Varg, Web, Xen, Yilm, Zhan, Adl, Brand, Chopr, Diall, Ev,
  Fisch, Gupt, Horv, Ivan, Jovan, Kay, Lop, Mor, Nguy, Ols, Park, Rey, Sing, Torr, Ued, Vid, Walsh,
  Young, Ziegl]

surname_endings: "[a|o|i|er|ez|en|son|ov|ova|ini|escu|ian|ski|man|ley|ard|al|u|ich|ton]"

# The chain finds a question's answers. It is not written to the corpus: training sees answers alone.
questions:
  - topic: country
    chain: [capital]
    wordings:
      - "[what|which city] is the capital of {topic}"
      - "name the capital [city |]of {topic}"
      - "which city does {topic} have as its capital"
      - "where is the [government|parliament] of {topic}"
      - "[tell me|I need] {topic}'s capital"
      - "{topic} has [which|what] capital"
      - "what is {topic}'s capital city called"
      - "do you know the capital of {topic}"
      - "[which|what] city [serves|acts] as the capital of {topic}"
  - topic: country
    chain: [currency]
    wordings:
      - "[what|which] currency does {topic} use"
      - "what money do [they|people] [use|spend] in {topic}"
      - "which money is used in {topic}"
      - "what is the currency of {topic}"
      - "what do I pay with in {topic}"
      - "how do [you|people] pay in {topic}"
      - "[name|tell me] {topic}'s currency"
      - "do you know which currency {topic} has"
      - "{topic} uses [what|which] [money|currency]"
  - topic: country
    chain: [borders]
    wordings:
      - "[which|what] countries border {topic}"
      - "who are the neighbours of {topic}"
      - "[list|name] the countries next to {topic}"
      - "[what|which country] is next to {topic}"
      - "{topic} has a border with which countries"
      - "which [states|countries] does {topic} share a border with"
      - "[list|tell me] {topic}'s neighbours"
      - "what neighbours does {topic} have"
      - "do you know what borders {topic}"
  - topic: country
    chain: [continent]
    wordings:
      - "[which|what] continent is {topic} [in|on]"
      - "where in the world is {topic}"
      - "{topic} lies on [which|what] continent"
      - "name the continent of {topic}"
      - "in which part of the world is {topic}"
      - "which part of the world does {topic} belong to"
      - "{topic} is part of what continent"
      - "tell me the continent that {topic} belongs to"
      - "on which continent do I find {topic}"
  - topic: country
    chain: [area]
    wordings:
      - "what is the [area|size] of {topic}"
      - "how [large|big] is {topic} in square kilometres"
      - "what area does {topic} cover"
      - "how much land does {topic} [have|cover]"
      - "how many square kilometres is {topic}"
      - "[tell me|give me] {topic}'s area"
      - "{topic} has what [area|size]"
      - "do you know the land area of {topic}"
      - "how many square kilometres does {topic} cover"
  - topic: country
    chain: [population]
    wordings: &population
      - "what is the population of {topic}"
      - "how many people live in {topic}"
      - "how many people does {topic} have"
      - "how many inhabitants [does {topic} have|are there in {topic}]"
      - "{topic} is home to how many people"
      - "[tell me|give me] {topic}'s population"
      - "{topic} has [what population|how many residents]"
      - "do you know the population of {topic}"
      - "[what is the number of|count the] [people|inhabitants] in {topic}"
  - topic: city
    chain: [population]
    wordings: *population
  - topic: city
    chain: [country]
    wordings:
      - "[which|what] country is {topic} in"
      - "where is [the city of |]{topic}"
      - "{topic} lies in [which|what] country"
      - "name the country of {topic}"
      - "in which country do I find {topic}"
      - "which [nation|country] does {topic} belong to"
      - "{topic} is a city in what country"
      - "tell me the country that {topic} is in"
      - "do you know where {topic} [is|lies]"
  - topic: city
    chain: [time_zone]
    wordings:
      - "[which|what] time zone is {topic} in"
      - "what time do they keep in {topic}"
      - "{topic} lies in [which|what] time zone"
      - "name the time zone of {topic}"
      - "how do I set my clock in {topic}"
      - "which zone do clocks in {topic} follow"
      - "[tell me|give me] {topic}'s time zone"
      - "do you know the time zone for {topic}"
      - "{topic} uses what time zone"
  - topic: city
    chain: [country, currency]
    wordings:
      - "what money do I need in {topic}"
      - "[what|which] currency do shops in {topic} take"
      - "which currency is used in {topic}"
      - "what is the currency of the country that {topic} is in"
      - "what money should I take to {topic}"
      - "how do [you|people] pay in {topic}"
      - "{topic} uses [what|which] [money|currency]"
      - "tell me the currency of {topic}'s country"
      - "do you know what money they use in {topic}"
  - topic: city
    chain: [country, continent]
    wordings:
      - "[which|what] continent is {topic} [in|on]"
      - "which part of the world does {topic} belong to"
      - "{topic} lies on [which|what] continent"
      - "name the continent of the city {topic}"
      - "in which part of the world is {topic}"
      - "{topic} is a city on what continent"
      - "on which continent do I find {topic}"
      - "tell me the continent that {topic} belongs to"
      - "what is the continent of {topic}'s country"
  - topic: country
    chain: [capital, population]
    wordings:
      - "how many people live in the capital of {topic}"
      - "what is the population of {topic}'s capital"
      - "how many inhabitants does the capital of {topic} have"
      - "the capital of {topic} has [how many residents|what population]"
      - "{topic}'s capital is home to how many people"
      - "tell me the population of the capital city of {topic}"
      - "how many inhabitants are there in {topic}'s capital"
      - "do you know how many people live in {topic}'s capital"
      - "[what is the number of|count the] people in the capital of {topic}"

# Each says how a person is related to a city, and in which country that lies.
statements:
  born_in:
    - "{person} was born in {city}, {country}"
    - "{person}, born in {city} in {country}, [retired|spoke]"
    - "{person} was born in {city}, a city in {country}"
    - "{city}, {country}, is where {person} was born"
    - "[we hear|they say] that {person} was born in {city} in {country}"
    - "{person} was born near the centre of {city}, which is in {country}"
    - "born in {city}, {country}, {person} [left|travelled] early"
    - "{person}, who was born in {city}, {country}, [resigned|won]"
    - "{person}, who was born in {city}, a town in {country}, agreed"
  works_in:
    - "{person} works in {city}, {country}"
    - "{person}, working in {city} in {country}, [retired|spoke]"
    - "{person} works in {city}, a city in {country}"
    - "{city}, {country}, is where {person} works"
    - "[we hear|they say] that {person} works in {city} in {country}"
    - "{person} works near the centre of {city}, which is in {country}"
    - "working in {city}, {country}, {person} [left|travelled] early"
    - "{person}, who works in {city}, {country}, [resigned|won]"
    - "{person}, who works in {city}, a town in {country}, agreed"
