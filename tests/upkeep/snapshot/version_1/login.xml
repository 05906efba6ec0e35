<!--
  Signs in to the demo shop and lists the orders. A password from the environment stays out of the log:

      WNDL_INPUT_password=open-sesame wndl run login.xml
-->
<WNDL Name="Orders (demo shop)">
  <Input Name="user" Default="reader"/>
  <Input Name="password"/>
  <Map>
    <Entrance>
      <Edge URL="http://books.demo.localhost/login" Dest="door"/>
    </Entrance>
    <Node Name="door">
      <ExtractRule><Field Name="form" CSS="form#login" Type="Edge"/></ExtractRule>
      <Edge URL="$form" Dest="account">
        <Query>
          <QueryParam FormInput="user" Value="$user"/>
          <QueryParam FormInput="password" Value="$password"/>
        </Query>
      </Edge>
    </Node>
    <!-- A wrong password leads to a page without this link, and so fails the run. -->
    <Node Name="account">
      <ExtractRule><Field Name="orders" CSS="a[href='/orders']" Type="Edge"/></ExtractRule>
      <Edge URL="$orders" Dest="orders"/>
    </Node>
    <Node Name="orders">
      <ExtractRule>
        <Records CSS="tr.order">
          <Field Name="order" CSS="td:nth-child(1)"/>
          <Field Name="title" CSS="td:nth-child(2)"/>
          <Field Name="paid" CSS="td:nth-child(3)"/>
        </Records>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
