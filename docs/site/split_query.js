// The other half of SearchEnglishAndChinese in conf.py: words, and Chinese in overlapping pairs.
function splitQuery(query) {
  const runs = query.match(/[一-鿿]+|(?:(?![一-鿿])[\p{L}\p{N}_])+/gu) ?? [];
  return runs.flatMap((run) => {
    const pairs = [...run.matchAll(/(?=([一-鿿]{2}))/g)].map((match) => match[1]);
    return pairs.length ? pairs : [run];
  });
}
