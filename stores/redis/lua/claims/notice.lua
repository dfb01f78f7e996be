-- Writes down the lapses of up to `most` claims. Returns whether there may be more.

evenWhenFull()
return cjson.encode(noticeLapses(request.most))
