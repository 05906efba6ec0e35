<!-- In the 2003 dialect: image buttons lead to pages of titles, and a submit button to more buttons. A demo. -->
<map>
  <edge name='search' dest='index' method='post' url='http://library.demo.localhost/index'>
    <QueryParam FormInput='term' value='the'/>
  </edge>
  <node name='index'>
    <schema>
      <Attr Name='form' type='edge' subtype='form' TagFilter='KeepAll'/>
      <Attr Name='later' type='edge' subtype='submit' TagFilter='KeepAll'/>
      <ExtractRule><Field Name='form' CSS='form'/><Field Name='later' CSS='[type=submit]'/></ExtractRule>
    </schema>
    <schema>
      <Attr Name='number' type='edge' subtype='image' TagFilter='KeepAll'/>
      <ExtractRule><Records CSS='[type=image]'><Field Name='number' XPath='.'/></Records></ExtractRule>
    </schema>
  </node>
  <edge name='open' src='index' dest='titles' method='form'>
    <QueryForm='&form'/>
    <QueryParam FormInput='&number'/>
  </edge>
  <edge name='more' src='index' dest='index' method='form' timeouts='20' retry='3' loops='100'>
    <QueryForm='&form'/>
    <QueryParam FormInput='&later'/>
  </edge>
  <node name='titles'>
    <schema>
      <Attr Name='title' type='Data' TagFilter='NoTag'/>
      <Attr Name='year' type='Data' TagFilter='NoTag'/>
    </schema>
    <ExtractRule File='rules/titles.txt'/>
  </node>
</map>
